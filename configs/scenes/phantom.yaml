# Wires, cysts and speckle under a linear probe that sends one plane wave, for `restore`.
probe: linear
elements: 96
center_frequency: 5208000
bandwidth: 0.67
angles_deg: [[0, 0]]
frames: 1
region: [[-0.006, 0.006], [0, 0], [0.010, 0.022]]
step: 0.000074
bubbles: 0
tissue_scatterers: 8000
tissue_motion: 0
wires: [[-0.003, 0, 0.012], [0.002, 0, 0.013], [0.0035, 0, 0.020]]
cysts: [[-0.002, 0, 0.017, 0.0016]]
