# The row-column scene of docs/performance.md: 32 + 32 lines and 8 + 8 waves over a 4 mm cube.
probe: row-column
elements: 32
pitch: 0.0002
angles_deg: [[-7, 0], [-5, 0], [-3, 0], [-1, 0], [1, 0], [3, 0], [5, 0], [7, 0],
             [0, -7], [0, -5], [0, -3], [0, -1], [0, 1], [0, 3], [0, 5], [0, 7]]
step: 0.0001
noise_db: 2
