-- One of the three rows is set. Generator writes the fields in this order.
CREATE TABLE events (
  person ROW<id BIGINT, name STRING, email STRING, card STRING, city STRING, state STRING, extra STRING>,
  auction ROW<id BIGINT, item STRING, description STRING, initial_bid BIGINT, reserve BIGINT,
              expires TIMESTAMP(3), seller BIGINT, category BIGINT, extra STRING>,
  bid ROW<id BIGINT, auction BIGINT, bidder BIGINT, price BIGINT, channel STRING, url STRING, extra STRING>,
  ts TIMESTAMP(3),
  WATERMARK FOR ts AS ts - INTERVAL '4' SECOND
) WITH ('connector' = 'nexmark');

CREATE VIEW persons AS
SELECT person.id, person.name, person.email, person.card, person.city, person.state, person.extra, ts
FROM events WHERE person IS NOT NULL;

CREATE VIEW auctions AS
SELECT auction.id, auction.item, auction.description, auction.initial_bid, auction.reserve, auction.expires,
       auction.seller, auction.category, auction.extra, ts
FROM events WHERE auction IS NOT NULL;

-- Nexmark's bids have no id. This one rises with time, and breaks ties in rankings.
CREATE VIEW bids AS
SELECT bid.id, bid.auction, bid.bidder, bid.price, bid.channel, bid.url, bid.extra, ts
FROM events WHERE bid IS NOT NULL
