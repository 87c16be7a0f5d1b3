kind: routing
name: networks
seed: 0
replicates: 3
network: {kind: file, path: links.csv}
demands: {kind: random, pairs: 3}
method: paths
epsilon: 0.1
roundings: 20
sweep:
  network.path: [links.csv, exponents.gml, speeds.gml, parallel.graphml]
files: {links.csv: inputs/413cdba55d5c-links.csv, exponents.gml: inputs/1030b4a03ed8-exponents.gml, speeds.gml: inputs/539c6d1e2a7c-speeds.gml,
  parallel.graphml: inputs/434fd5d197a7-parallel.graphml}
