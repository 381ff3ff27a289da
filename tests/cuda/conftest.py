from standin.standin_fixtures import cuda, standin  # noqa: F401
