tests:
  - name: a published product becomes a document, without its cost
    change:
      op: insert
      table: shop.products
      after: { id: 7, status: published, title: Green tea, description: <p>From <b>Uji</b></p>, price: 12.5, cost: 4 }
    expect:
      search:
        - op: insert
          data:
            { id: "7", title: Green tea, text: From Uji, price: "12.50", url: "https://shop.example.com/products/7" }
          without: [cost]

  - name: a draft is not sent
    change: { op: insert, table: shop.products, after: { id: 8, status: draft } }
    expect: { search: [] }

  - name: a product that is withdrawn is deleted
    change:
      op: update
      table: shop.products
      before: { id: 7, status: published }
      after: { status: draft }
    expect:
      search:
        - { op: delete, key: { id: 7 } }
