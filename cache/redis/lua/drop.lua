-- KEYS[6] is the fence of moves. ARGV has a cache.Removal or '', the time, and
-- keys. An entry stays if the cause no longer applies to it. The reply has the
-- key and the cause of each one that went.
local cause, now, reply = ARGV[1], tonumber(ARGV[2]), {}
if cause == 'purged' then redis.call('DEL', KEYS[6]) end
for i = 3, #ARGV do
  local key = ARGV[i]
  local r = record(key)
  local expired = r and tonumber(redis.call('ZSCORE', EXPIRY, key)) <= now
  local spared = cause == 'expired' or (cause == 'evicted' and not redis.call('ZSCORE', QUEUE, key))
  if not r then
    redis.call('UNLINK', entry(key))
  elseif expired or not spared then
    redis.call('UNLINK', entry(key))
    unlist(r)
    table.insert(reply, key)
    table.insert(reply, expired and 'expired' or cause)
  end
end
return reply
