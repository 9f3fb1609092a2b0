# 25 x 25 x 15 mm under a 128 + 128 row-column array. One ensemble of its volumes takes 31 GB.
probe: row-column
elements: 128
pitch: 0.0002
angles_deg: [[-7, 0], [-5, 0], [-3, 0], [-1, 0], [1, 0], [3, 0], [5, 0], [7, 0],
             [0, -7], [0, -5], [0, -3], [0, -1], [0, 1], [0, 3], [0, 5], [0, 7]]
region: [[-0.0125, 0.0125], [-0.0125, 0.0125], [0.005, 0.02]]
step: 0.0001
frames: 400
vessels: 100
bubbles: 60
peak_speed: [0.005, 0.05]
tissue_scatterers: 3000
noise_db: 12
