from ranslice.trainers.ray_start import private_environment

# The tests import Ray at their top. It must first be imported as the private Ray imports it.
with private_environment():
    import ray.rllib  # noqa: F401
