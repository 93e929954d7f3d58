{{ fail "a hidden file is no template" }}
