-- ARGV has keys. The reply has a head and a payload for each, empty if absent.
local reply, used = {}, nil
for _, key in ipairs(ARGV) do
  local head, payload, tenant, created = unpack(redis.call('HMGET', entry(key), 'h', 'p', 't', 'c'))
  if head and redis.call('ZSCORE', AGE, created .. key) then
    -- A server that is out of memory refuses these, and can still serve hits.
    used = used or tick()
    redis.pcall('ZADD', QUEUE, 'XX', used, key)
    redis.pcall('ZADD', queue(tenant), 'XX', used, key)
  else
    head, payload = '', ''
  end
  table.insert(reply, head)
  table.insert(reply, payload)
end
return reply
