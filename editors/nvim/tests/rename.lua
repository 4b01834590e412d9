-- A rename across files, compared byte for byte once Neovim has saved them.
local t = require('helpers')

local STATS = 'package stats\nfunc total(x Float) Float { return x }\n'
local APP = 'package app\nimport "../lib/stats.lane"\nfunc main() Float { return stats.total(1) }\n'
local IMPORTERS = {
  ['app/plain.lane'] = APP,
  ['app/windows.lane'] = '\239\187\191' .. APP:gsub('\n', ' // é\r\n'),
  ['app/one_line.lane'] = '\239\187\191' .. APP:gsub('\n', ' ') .. '\n',
}

local function write(path, bytes)
  vim.fn.mkdir(vim.fs.dirname(path), 'p')
  local file = assert(io.open(path, 'wb'))
  file:write(bytes)
  file:close()
end

local function read(path)
  local file = assert(io.open(path, 'rb'))
  local bytes = file:read('*a')
  file:close()
  return bytes
end

local function create(project)
  write(project .. '/lib/stats.lane', STATS)
  for name, text in pairs(IMPORTERS) do
    write(project .. '/' .. name, text)
  end
end

local function rename_in(project)
  vim.cmd.edit(project .. '/lib/stats.lane')
  local client = t.wait_for_server()
  t.move_to('total')
  vim.lsp.buf.rename('whole')
  t.wait_for('the new name', function()
    return vim.fn.getline(2):find('whole')
  end)
  vim.cmd('silent wall')
  for name, text in pairs(IMPORTERS) do
    t.equal(read(project .. '/' .. name), (text:gsub('total', 'whole')))
  end
  return client
end

-- The first project starts the server, and the second, which is opened through a link, joins it.
for _, project in ipairs({ 'first', 'second' }) do
  create(project)
  vim.fn.mkdir(project .. '/.git')
end
assert(vim.uv.fs_symlink('second', 'link'))
t.equal(vim.fs.basename(rename_in('first').root_dir), 'first')
t.equal(#rename_in('link').workspace_folders, 2)

-- Without a repository, the working folder is the project.
create('third')
vim.cmd.cd('third')
local client = rename_in('.')
t.equal(#vim.lsp.get_clients(), 1)

-- Neovim loads a file with CR line ends as one line, so an edit of its third line would be appended to it.
write('app/mac.lane', (APP:gsub('total', 'whole'):gsub('\n', '\r')))
local params = vim.lsp.util.make_position_params(0, client.offset_encoding)
params.newName = 'again'
t.contains(client:request_sync('textDocument/rename', params, 60000).err.message, 'mac.lane')
