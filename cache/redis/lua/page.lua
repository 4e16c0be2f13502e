-- ARGV has a position to read back from, a count, a field of the entry's hash,
-- and a key to read instead of a range, or ''. The reply has a position, a
-- head and the field for each entry.
local positions
if ARGV[4] == '' then
  positions = redis.call('ZREVRANGEBYLEX', AGE, ARGV[1], '-', 'LIMIT', 0, ARGV[2])
else
  local created = redis.call('HGET', entry(ARGV[4]), 'c')
  positions = { created and redis.call('ZSCORE', AGE, created .. ARGV[4]) and created .. ARGV[4] or nil }
end
local reply = {}
for _, position in ipairs(positions) do
  local fields = redis.call('HMGET', entry(position:sub(-32)), 'h', ARGV[3])
  table.insert(reply, position)
  table.insert(reply, fields[1] or '')
  table.insert(reply, fields[2] or '')
end
return reply
