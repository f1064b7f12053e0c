"""The deformer protocol, the step, combinators, parameters, seeding and history."""
