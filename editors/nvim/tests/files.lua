-- Moving files, and the fixes that read data.
local t = require('helpers')

vim.fn.mkdir('.git')
vim.fn.mkdir('lib')
vim.fn.writefile({ 'x', '1' }, 't.csv')
local APP = { 'package app', 'import "lib/stats.lane"', 'func main() Float { return stats.total() }' }
vim.fn.writefile(APP, 'app.lane')
t.open(
  'lib/stats.lane',
  [[
package stats
func total() Float {
    @bless(1) x := source(file: "../t.csv", column: "x")
    return sum(x)
}]]
)
t.wait_for_server()

local function text_of(path)
  vim.cmd('silent wall')
  return table.concat(vim.fn.readfile(path), '\n')
end

vim.cmd('silent LaneMove sums.lane')
t.equal(vim.fn.expand('%:t'), 'sums.lane')
t.equal(vim.uv.fs_stat('lib/stats.lane'), nil)
t.contains(text_of('app.lane'), 'import "sums.lane"')
t.contains(text_of('sums.lane'), 'file: "t.csv"')

vim.cmd('silent LaneMove t.csv data/')
t.contains(text_of('sums.lane'), 'file: "data/t.csv"')

local notices = {}
vim.notify = function(message)
  table.insert(notices, message)
end
vim.cmd('LaneMove app.lane')
t.contains(table.remove(notices), 'app.lane exists already')

local function renew()
  t.move_to('@bless')
  vim.lsp.buf.code_action({ context = { only = { 'quickfix' } }, apply = true })
end

assert(os.remove('data/t.csv'))
renew()
t.wait_for('the reason', function()
  return notices[1]
end)
t.contains(notices[1], 'data/t.csv')

vim.fn.writefile({ 'x', '2' }, 'data/t.csv')
renew()
t.wait_for('the checksum', function()
  return vim.fn.getline(3):find('blake3:')
end)
t.equal(#notices, 1)
