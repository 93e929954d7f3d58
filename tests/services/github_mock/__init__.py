"""A mock of GitHub that is driven by GitHub's OpenAPI document, and knows nothing of the overlay.

It refuses any request that the document does not allow. A reply is the document's own example, with what was
written laid over it, and only where the reply's schema has a place for that.
"""
