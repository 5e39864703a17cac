family: kchains
target: app.families.kchains.kchains
k: 4
