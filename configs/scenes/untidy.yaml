# Bubbles as they really come: unequal, short-lived, at every speed, in arteries beside veins.
elements: 24
pitch: 0.00025
region: [[-0.0025, 0.0025], [-0.0025, 0.0025], [0.004, 0.009]]
vessels: 24
bubbles: 30
opposed_gap: 0.0001
peak_speed: [0.0005, 0.08]
log_speeds: true
strength_sigma: 0
strength_range_db: 30
flicker: 0.05
mean_life: 20
pulsatility: 0.2
frames: 400
noise_db: 0
