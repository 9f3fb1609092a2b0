# An animal that breathes by a wavelength, seen through a skull, with a few bad channels.
elements: 20
vessels: 12
bubbles: 10
pulsatility: 0.3
breathing: [0.00008, 0.00005, 0.00017]
breathing_turn_deg: [0.5, 0.8, 1]
breathing_bend: 0.3
aberration: 0.000000025
amplitude_screen_db: 2
attenuation_db_cm_mhz: 0.5
dead_channels: 0.02
noisy_channels: 0.02
frames: 400
noise_db: 0
