# The platform team's file. Each other team has one in subscriptions/.
streams:
  shop:
    sources:
      main:
        url: "mysql://cdc@${DB_ADDRESS:-127.0.0.1:3306}"
        password: { env: DB_PASSWORD, secretsManager: prod/shop/cdc }
    sensitive:
      shop.products.cost: []

aws:
  vpcId: vpc-0abc1234
  availabilityZones: [us-east-1a]
  subnetIds: [subnet-0abc1234]
