graph [
 node [ id 0 ] node [ id 1 ] node [ id 2 ]
 edge [ source 0 target 1 LinkSpeedRaw 8000.0 ]
 edge [ source 1 target 2 LinkSpeedRaw 2000.0 ]
]
