"""The only code that imports MLflow: load a version, publish its audit, read the evidence, promote.

Import its modules by name. MLflow itself imports `evaluator`, so nothing heavy may load from here.
"""
