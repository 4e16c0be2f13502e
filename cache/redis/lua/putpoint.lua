-- ARGV has a key, its vector, and 1 if a pinned entry may grow. The reply is 0
-- if it may not.
local key, vector = ARGV[1], ARGV[2]
local r = record(key)
if not r or redis.call('EXISTS', entry(key)) == 0 then return 1 end
if ARGV[3] ~= '1' and not redis.call('ZSCORE', QUEUE, key) then return 0 end

local bytes = #vector - redis.call('HSTRLEN', entry(key), 'v')
redis.call('HSET', entry(key), 'v', vector)
r.size = r.size + bytes
save(r)
charge(r.tenant, bytes)
return 1
