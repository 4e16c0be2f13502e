-- ARGV has the time, and how many expired entries to remove at most.
mend()
local records = {}
for _, key in ipairs(redis.call('ZRANGEBYSCORE', EXPIRY, '-inf', ARGV[1], 'LIMIT', 0, ARGV[2])) do
  table.insert(records, record(key))
end
return drop(records, tonumber(ARGV[1]))
