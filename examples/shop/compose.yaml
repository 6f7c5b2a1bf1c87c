services:
  api:
    image: node:22-bookworm-slim
    command: node watch.js src/api.js
    init: true
    working_dir: /app
    volumes:
      - .:/app
    ports:
      - "3000:3000"
    environment:
      DATABASE_URL: postgres://shop:shop@db/shop
    depends_on:
      migrate:
        condition: service_completed_successfully
    healthcheck:
      test: [CMD, node, -e, "fetch('http://127.0.0.1:3000/health').then((r) => process.exit(r.ok ? 0 : 1))"]
      interval: 10s
      start_period: 2m

  worker:
    image: node:22-bookworm-slim
    command: node watch.js src/worker.js
    init: true
    restart: unless-stopped
    working_dir: /app
    volumes:
      - .:/app
    environment:
      DATABASE_URL: postgres://shop:shop@db/shop
    depends_on:
      migrate:
        condition: service_completed_successfully

  migrate:
    image: node:22-bookworm-slim
    command: node db/migrate.js
    working_dir: /app
    volumes:
      - .:/app
    environment:
      DATABASE_URL: postgres://shop:shop@db/shop
    depends_on:
      db:
        condition: service_healthy

  db:
    image: postgres:17
    ports:
      - "5432:5432"
    environment:
      POSTGRES_USER: shop
      POSTGRES_PASSWORD: shop
      # The only authentication method that src/db.js supports.
      POSTGRES_HOST_AUTH_METHOD: password
    volumes:
      - data:/var/lib/postgresql/data
    healthcheck:
      test: pg_isready -U shop
      interval: 10s
      start_period: 2m

volumes:
  data:
