"""Collections of recordings: manifests, folders, and the public datasets."""
