# A SQLite file, so that the example runs as it is. Another URL moves it to a server, as in
# postgresql://etl:${PGPASSWORD}@db.example.com/warehouse
connections:
  warehouse: sqlite:work/warehouse.db
