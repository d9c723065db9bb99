"""The machinery under the policies. A reader of the paper can skip it."""
