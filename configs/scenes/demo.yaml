# The scene of tools/demo: a 16 x 16 matrix array over a 4 mm cube of vessels, for 1.6 seconds.
# Values are SI; `vasculum simulate --help` lists every key.
probe: matrix
elements: 16
angles_deg: [[0, 0], [-3, 0], [3, 0], [0, -3], [0, 3]] # azimuth, elevation
frame_rate: 500
frames: 800
region: [[-0.002, 0.002], [-0.002, 0.002], [0.004, 0.008]]
vessels: 9
bubbles: 10 # in the region at one time
seed: 1
