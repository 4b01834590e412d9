if vim.g.loaded_lane or vim.g.lane_lsp == false or vim.g.lane_lsp == 0 then
  return
end
vim.g.loaded_lane = true

local has_lsp_config = vim.fn.has('nvim-0.11') == 1

local function why_no_server()
  if not has_lsp_config then
    return 'the language server needs Neovim 0.11 or later.'
  end
  if vim.lsp.is_enabled and not vim.lsp.is_enabled('lane') then
    return nil
  end
  local cmd = vim.lsp.config.lane.cmd
  if type(cmd) == 'table' and vim.fn.executable(cmd[1]) == 0 then
    local example = "vim.lsp.config('lane', { cmd = { '/path/to/lane', 'lsp' } })"
    return ('`%s` was not found. Put it on PATH, or call %s.'):format(cmd[1], example)
  end
end

-- Neovim itself only writes to its log when a server cannot start.
vim.api.nvim_create_autocmd('FileType', {
  group = vim.api.nvim_create_augroup('lane', {}),
  pattern = 'lane',
  once = true,
  callback = function()
    local reason = why_no_server()
    if reason then
      vim.notify('Lanekeeper: ' .. reason, vim.log.levels.WARN)
    end
  end,
})

if has_lsp_config then
  vim.lsp.enable('lane')
end
