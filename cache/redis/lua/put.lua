-- KEYS[6] is a fence. ARGV has the value that it must hold, a writeMode, the
-- time, and for each entry: key, tenant, creation time, discard time, 1 if
-- pinned, head, payload, and a vector or ''. The reply is 0 if the fence is gone.
if redis.call('GET', KEYS[6]) ~= ARGV[1] then return 0 end
local mode, now, time = ARGV[2], tonumber(ARGV[3]), redis.call('TIME')
local used = time[1] * 1000000 + time[2]

-- A server that is out of memory refuses a script's first write or none, and
-- never a deletion. This one deletes nothing.
if mode == 'restore' then redis.call('HDEL', RECORDS, '') end

for i = 4, #ARGV, 8 do
  local key, tenant, created, discard, pinned, head, payload, vector = unpack(ARGV, i, i + 7)
  local old = record(key)
  if not (old and mode == 'move') then
    redis.call('HSET', entry(key), 'h', head, 'p', payload, 't', tenant, 'c', created)
    if vector ~= '' then redis.call('HSET', entry(key), 'v', vector) end
    if old then unlist(old) end
    local size = #head + #payload + redis.call('HSTRLEN', entry(key), 'v')
    save({ key = key, tenant = tenant, size = size, created = created })
    charge(tenant, size)
    redis.call('ZADD', AGE, 0, created .. key)
    redis.call('ZADD', EXPIRY, discard, key)
    if pinned == '1' then
      redis.call('PERSIST', entry(key))
    else
      redis.call('PEXPIRE', entry(key), math.max(discard - now, 1))
      redis.call('ZADD', QUEUE, used, key)
      redis.call('ZADD', queue(tenant), used, key)
    end
  end
end
return 1
