"""Which apps a node serves: those on its disk, and those deployed to the database that nodes share."""
