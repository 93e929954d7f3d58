types: {}
