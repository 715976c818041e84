-- The bids of one category with their auctions: a join, which keeps every bid.
SELECT b.auction, b.bidder, b.price, b.channel, b.url, b.ts, b.extra,
       a.item, a.description, a.initial_bid, a.reserve, a.ts AS auction_ts, a.expires, a.seller, a.category,
       a.extra AS auction_extra
FROM bids b JOIN auctions a ON b.auction = a.id
WHERE a.category = 10
