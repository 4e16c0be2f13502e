-- ARGV has the time, and then keys.
mend()
local records, seen = {}, {}
for i = 2, #ARGV do
  local r = not seen[ARGV[i]] and record(ARGV[i])
  seen[ARGV[i]] = true
  if r then table.insert(records, r) else redis.call('UNLINK', entry(ARGV[i])) end
end
return drop(records, tonumber(ARGV[1]))
