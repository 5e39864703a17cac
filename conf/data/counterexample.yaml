family: counterexample
target: app.families.counterexamples.counterexample
name: three_body
