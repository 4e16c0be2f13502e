-- KEYS[6] is EXPIRY, QUEUE or a tenant's queue. ARGV has a highest score and a
-- count. The reply has the key, score, tenant and size of the first entries.
local set, count = KEYS[6], tonumber(ARGV[2])
local ofTenant = set ~= EXPIRY and set ~= QUEUE

-- A hit cannot declare its tenant's queue, so that is brought up to date here.
-- The limit on corrections keeps the script short, at the cost of exact order.
local reply, rank, corrections = {}, 0, 1000 + count
while #reply < 4 * count do
  local key, score = unpack(redis.call('ZRANGE', set, rank, rank, 'WITHSCORES'))
  if not key or tonumber(score) > tonumber(ARGV[1]) then break end
  local r = record(key)
  local used = ofTenant and redis.call('ZSCORE', QUEUE, key)
  if not r or (ofTenant and not (used and queue(r.tenant) == set)) then
    redis.call('ZREM', set, key)
  elseif used and used ~= score and corrections > 0 then
    redis.call('ZREM', set, key) -- first, so that a server out of memory allows the next
    redis.call('ZADD', set, used, key)
    corrections = corrections - 1
  else
    for _, field in ipairs({ key, score, r.tenant, tostring(r.size) }) do table.insert(reply, field) end
    rank = rank + 1
  end
end
return reply
