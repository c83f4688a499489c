# Over compose.yaml: Phoenix keeps its data in SQLite, and PostgreSQL does not start.
services:
  phoenix:
    environment:
      PHOENIX_SQL_DATABASE_URL: sqlite:////data/phoenix.db
    volumes: ["sqlite:/data"]
    depends_on: !reset {}

  postgres:
    profiles: [unused]

volumes:
  sqlite:
    labels:
      phoenix-harbor.run: ${STACK_RUN:-}
