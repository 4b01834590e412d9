-- Whether the language server can run, and what to tell the user when it cannot.
local M = {}

M.is_supported = vim.fn.has('nvim-0.11') == 1

--- The name of the client for Python buffers. That for `.lane` buffers is `lane`.
M.PYTHON_CLIENT = 'lane_python'

function M.complain(message)
  vim.notify('Lanekeeper: ' .. message, vim.log.levels.WARN)
end

function M.is_wanted()
  if vim.g.lane_lsp == false or vim.g.lane_lsp == 0 then
    return false
  end
  -- `is_enabled` came with Neovim 0.11.2.
  return not vim.lsp.is_enabled or vim.lsp.is_enabled('lane')
end

--- The program that the configuration starts, or nil if it connects through a function of its own.
function M.program(config)
  local cmd = (config or vim.lsp.config.lane).cmd
  return type(cmd) == 'table' and cmd[1] or nil
end

--- Why the server cannot start, or nil.
function M.obstacle(config)
  if not M.is_supported then
    return 'the language server needs Neovim 0.11 or later.'
  end
  local program = M.program(config)
  if program and vim.fn.executable(program) == 0 then
    local untrusted = next(require('lane.executable').untrusted)
    if untrusted and program == 'lane' then
      return ('%s is not trusted, so its `lane` was not run. See `:help lane-environment`.'):format(untrusted)
    end
    local example = "vim.lsp.config('lane', { cmd = { '/path/to/lane', 'lsp' } })"
    return ('`%s` was not found. Put it on PATH, or call %s.'):format(program, example)
  end
end

function M.is_ours(client)
  return client.name == 'lane' or client.name == M.PYTHON_CLIENT
end

--- The plugin's clients, among those that pass the filter of `vim.lsp.get_clients`.
function M.clients(filter)
  return vim.tbl_filter(M.is_ours, vim.lsp.get_clients(filter))
end

--- The current buffer's client. Without one it complains and returns nil.
function M.client()
  local client = M.is_supported and M.clients({ bufnr = 0 })[1]
  if not client then
    M.complain('the language server is not attached to this buffer. See `:checkhealth lane`.')
  end
  return client or nil
end

return M
