{{ fail "a library has no objects" }}
