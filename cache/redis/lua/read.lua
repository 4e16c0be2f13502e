-- KEYS has a bucket's epoch, age and queue, and then entries. ARGV has the names
-- of the payload's and the vector's fields, or '' for one that is not wanted,
-- and for a lookup the epoch to start if there is none. The reply has a head, a
-- payload and a vector for each entry, empty if absent, and then a lookup's epoch.
local reply, newEpoch, used = {}, ARGV[3], nil
for i = 4, #KEYS do
  local key = KEYS[i]:sub(-32)
  local fields = redis.call('HMGET', KEYS[i], 'h', ARGV[1], ARGV[2], 'c')
  if not (fields[1] and redis.call('ZSCORE', KEYS[2], fields[4] .. key)) then
    fields = {}
  elseif newEpoch then
    used = used or redis.call('TIME')
    -- A server that is out of memory refuses writes, and can still serve hits.
    redis.pcall('ZADD', KEYS[3], 'XX', used[1] * 1000000 + used[2], key)
  end
  for j = 1, 3 do table.insert(reply, fields[j] or '') end
end
if newEpoch then
  local epoch = redis.call('GET', KEYS[1])
  if not epoch then redis.pcall('SET', KEYS[1], newEpoch) end
  table.insert(reply, epoch or newEpoch)
end
return reply
