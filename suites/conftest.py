pytest_plugins = ["workdepth.bench.pytest_plugin"]
