graph [
 node [ id 0 ] node [ id 1 ] node [ id 2 ]
 edge [ source 0 target 1 capacity 1e+10 ]
 edge [ source 1 target 2 capacity 4e-05 ]
 edge [ source 0 target 2 capacity 2 ]
]
