-- `:checkhealth lane`
local server = require('lane.server')
local M = {}

local function check_program(program)
  local version = require('lane.executable').version(program)
  if version then
    vim.health.ok(('%s, at %s'):format(version, vim.fn.exepath(program)))
  else
    vim.health.warn(('`%s --version` does not answer as `lane` does.'):format(program))
  end
end

local function check_clients()
  local clients = vim.lsp.get_clients({ name = 'lane' })
  local is_lane = function(buffer)
    return vim.bo[buffer].filetype == 'lane'
  end
  if #clients > 0 then
    vim.health.ok(('The server is running. Buffers attached: %d.'):format(vim.tbl_count(clients[1].attached_buffers)))
  elseif vim.iter(vim.api.nvim_list_bufs()):filter(vim.api.nvim_buf_is_loaded):any(is_lane) then
    vim.health.error('A .lane file is open, but the server is not running.', {
      'Read its log: ' .. vim.lsp.log.get_filename(),
      'Start it again with `:edit`.',
    })
  else
    vim.health.info('The server starts when a .lane file is opened.')
  end
end

local function check_python()
  local python = require('lane.python')
  local client = vim.lsp.get_clients({ name = server.PYTHON_CLIENT })[1]
  if not python.is_wanted() then
    vim.health.info('Python files are not checked.')
  elseif client then
    vim.health.ok(('Python buffers attached: %d.'):format(vim.tbl_count(client.attached_buffers)))
  elseif python.obstacle then
    vim.health.warn('A Python file was not checked: ' .. python.obstacle)
  end
end

function M.check()
  vim.health.start('Lanekeeper')
  if vim.g.loaded_lane then
    vim.health.ok('The plugin is loaded.')
  else
    return vim.health.error('The plugin is on the runtime path, but is not loaded.', 'See `:help lane-install`.')
  end
  if not server.is_wanted() then
    return vim.health.info('The language server is turned off.')
  end
  check_python()
  local obstacle = server.obstacle()
  if obstacle then
    return vim.health.error((obstacle:gsub('^%l', string.upper)))
  end
  if server.program() then
    check_program(server.program())
  end
  check_clients()
end

return M
