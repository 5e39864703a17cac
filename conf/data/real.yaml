family: real
target: app.families.real.real_pair
name: ethane  # or butane, allene, biphenyl, butyne, diamond, re2cl8, srtio3
cutoff: null  # Å; null keeps the bonds alone
