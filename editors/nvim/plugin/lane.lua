if vim.g.loaded_lane then
  return
end
vim.g.loaded_lane = true

local server = require('lane.server')

-- A plugin manager may add this folder to the runtime path after Neovim has looked for file types.
vim.cmd.runtime('ftdetect/lane.lua')

for class, colour in pairs({ Exact = 'DiagnosticOk', Replay = 'DiagnosticInfo', Approx = 'DiagnosticWarn' }) do
  vim.api.nvim_set_hl(0, 'Lane' .. class, { link = colour, default = true })
  vim.api.nvim_set_hl(0, ('@lsp.mod.%s.lane'):format(class:lower()), { link = 'Lane' .. class, default = true })
end

vim.api.nvim_create_user_command('LaneBlame', function()
  require('lane.blame').list()
end, { bar = true, desc = 'Put the chain under the cursor in the location list' })
vim.api.nvim_create_user_command('LaneMove', function(call)
  require('lane.move').command(call)
end, { bar = true, nargs = '+', complete = 'file', desc = 'Move a file or a folder, and update imports and data paths' })
require('lane.commands').define()

if server.is_supported and vim.g.lane_lsp ~= false and vim.g.lane_lsp ~= 0 then
  vim.lsp.enable('lane')
end

local group = vim.api.nvim_create_augroup('lane', {})

vim.api.nvim_create_autocmd('LspAttach', {
  group = group,
  callback = function(event)
    local client = vim.lsp.get_client_by_id(event.data.client_id)
    if server.is_supported and client and server.is_ours(client) then
      require('lane.workspace').add_root(client, event.buf)
      require('lane.results').watch(event.buf)
    end
  end,
})

if server.is_supported then
  local python = require('lane.python')
  vim.api.nvim_create_autocmd('FileType', {
    group = group,
    callback = function(event)
      python.update(event.buf)
    end,
  })
  vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):each(python.update)
end

-- Neovim itself only writes to its log when a server cannot start.
vim.api.nvim_create_autocmd('FileType', {
  group = group,
  pattern = 'lane',
  once = true,
  callback = function()
    local obstacle = server.is_wanted() and server.obstacle()
    if obstacle then
      server.complain(obstacle)
    end
  end,
})
