"""Recipes: the deformer protocol and its one step, parameters, combinators and seeding."""
