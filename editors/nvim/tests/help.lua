-- The help file and `:checkhealth lane`.
local t = require('helpers')

-- The tags are committed, since plugin managers make them only for a `doc` at the repository's root.
local help = vim.api.nvim_get_runtime_file('doc/lane.txt', false)[1]
vim.fn.mkdir('doc')
vim.fn.writefile(vim.fn.readfile(help), 'doc/lane.txt')
vim.cmd.helptags('doc')
t.equal(vim.fn.readfile(vim.fs.dirname(help) .. '/tags'), vim.fn.readfile('doc/tags'))

local commands = vim.fn.getcompletion('Lane', 'command')
t.equal(commands, { 'LaneBlame', 'LaneCancel', 'LaneGraph', 'LaneLower', 'LaneMove', 'LaneRun', 'LaneVerify' })
for _, command in ipairs(commands) do
  vim.cmd.help(':' .. command)
  t.contains(vim.fn.getline('.'), ('*:%s*'):format(command))
end
vim.cmd.helpclose()

t.contains(t.health(), 'starts when a .lane file is opened')
t.open('a.lane', 'package a')
local client = t.wait_for_server()
local report = t.health()
t.contains(report, 'OK lane ')
t.contains(report, 'Buffers attached: 1.')
assert(not report:find('ERROR') and not report:find('WARNING'), report)

client:stop()
t.wait_for('the server to end', function()
  return vim.lsp.get_client_by_id(client.id) == nil
end)
t.contains(t.health(), 'the server is not running')

vim.lsp.config('lane', { cmd = { vim.v.progpath, 'lsp' } })
t.contains(t.health(), 'does not answer as `lane` does')
