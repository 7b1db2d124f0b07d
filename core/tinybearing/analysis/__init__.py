"""What is made of judged windows on the host: a recording's diagnosis, its evidence, trends and scores."""
