subscriptions:
  search:
    owner: The search team
    tables: [shop.products]
    where: status = 'published'
    mirror: true
    transform:
      module: transforms/search.ts
      env: { SHOP_URL: "https://shop.example.com" }
    deliver:
      webhook:
        url: "${SEARCH_URL:-https://search.example.com/events}"
        secret: { env: SEARCH_SECRET, secretsManager: prod/search/webhook }
