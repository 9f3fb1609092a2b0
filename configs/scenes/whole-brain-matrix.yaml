# A rat's brain in size: 12 x 12 x 10 mm under the Vermon 32 x 32. 200 frames take 1.3 GB.
elements: 32
dead_rows: true
region: [[-0.006, 0.006], [-0.006, 0.006], [0.004, 0.014]]
step: 0.0001
vessels: 150
bubbles: 120
peak_speed: [0.005, 0.05]
tissue_scatterers: 3000
noise_db: 8
