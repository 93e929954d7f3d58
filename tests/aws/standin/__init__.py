"""A strict stand-in for AWS Cloud Control, driven by the schemas that cfn-lint carries.

It shares no code with the driver, and follows AWS's documents and its users' reports. Where those leave a choice, it
takes the one that is harder on a client. tests/aws/README.md describes it.
"""
