"""One file for each family of operators: its fields, its checks, its arithmetic and its .tflite form."""
