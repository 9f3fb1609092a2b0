# The matrix scene of docs/performance.md: the Vermon 32 x 32 over a 6 mm cube. Values are SI.
probe: matrix
elements: 32
dead_rows: true
region: [[-0.003, 0.003], [-0.003, 0.003], [0.006, 0.012]]
step: 0.0001
vessels: 18
bubbles: 30
peak_speed: [0.008, 0.05]
tissue_scatterers: 1500
noise_db: 11
