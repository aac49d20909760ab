/* Both PLLs run at 800 MHz. The first gives the CPU 400 MHz, which every silicon revision allows, with AHB
 * at 200 and APB at 100. The second gives the ADC 50 MHz. */
#include "chip.h"

#define VOS_SCALE_1 3u
#define FLASH_WAIT_STATES 4u
#define FLASH_PROGRAMMING_DELAY 2u

typedef struct {
    uint32_t source, divide, multiply, input_range;
} pll_input;

static const pll_input crystal = {RCC_PLLCKSELR_PLLSRC_HSE, BOARD_PLL_DIVIDE, BOARD_PLL_MULTIPLY,
                                  BOARD_PLL_INPUT_RANGE};
static const pll_input internal_64_mhz = {RCC_PLLCKSELR_PLLSRC_HSI, 16, 200, 2};

static bool start_crystal(void) {
    if (BOARD_CLOCK_BYPASS)
        RCC_CR |= RCC_CR_HSEBYP;
    RCC_CR |= RCC_CR_HSEON;
    if (!chip_wait(&RCC_CR, RCC_CR_HSERDY, RCC_CR_HSERDY))
        return false;
    RCC_CR |= RCC_CR_CSSHSEON;
    return true;
}

static bool start_plls(const pll_input *input) {
    const uint32_t ready = RCC_CR_PLL1RDY | RCC_CR_PLL2RDY;
    RCC_CR &= ~(RCC_CR_PLL1ON | RCC_CR_PLL2ON);
    chip_wait(&RCC_CR, ready, 0);
    RCC_PLLCKSELR =
        input->source | input->divide << RCC_PLLCKSELR_DIVM1_Pos | input->divide << RCC_PLLCKSELR_DIVM2_Pos;
    RCC_PLLCFGR = RCC_PLLCFGR_DIVP1EN | input->input_range << RCC_PLLCFGR_PLL1RGE_Pos | RCC_PLLCFGR_DIVP2EN |
                  input->input_range << RCC_PLLCFGR_PLL2RGE_Pos;
    RCC_PLL1DIVR = (input->multiply - 1u) << RCC_PLL1DIVR_N1_Pos | (2u - 1u) << RCC_PLL1DIVR_P1_Pos;
    RCC_PLL2DIVR = (input->multiply - 1u) << RCC_PLL2DIVR_N2_Pos | (16u - 1u) << RCC_PLL2DIVR_P2_Pos;
    RCC_CR |= RCC_CR_PLL1ON | RCC_CR_PLL2ON;
    return chip_wait(&RCC_CR, ready, ready);
}

bool clock_start(void) {
    /* A boot loader may have left the CPU on a PLL, which cannot be changed while it is in use. */
    RCC_CFGR = 0;
    chip_wait(&RCC_CFGR, RCC_CFGR_SWS, 0);

    PWR_D3CR = VOS_SCALE_1 << PWR_D3CR_VOS_Pos;
    if (!chip_wait(&PWR_D3CR, PWR_D3CR_VOSRDY, PWR_D3CR_VOSRDY))
        return false;
    bool on_crystal = start_crystal() && start_plls(&crystal);
    if (!on_crystal && !start_plls(&internal_64_mhz))
        return false;

    FLASH_ACR = FLASH_WAIT_STATES << FLASH_ACR_LATENCY_Pos | FLASH_PROGRAMMING_DELAY
                                                                 << FLASH_ACR_WRHIGHFREQ_Pos;
    (void)FLASH_ACR;
    RCC_D1CFGR = RCC_D1CFGR_HPRE_DIV2 | RCC_D1CFGR_D1PPRE_DIV2;
    RCC_D2CFGR = RCC_D2CFGR_D2PPRE1_DIV2 | RCC_D2CFGR_D2PPRE2_DIV2;
    RCC_D3CFGR = RCC_D3CFGR_D3PPRE_DIV2;
    RCC_D3CCIPR &= ~RCC_D3CCIPR_ADCSEL; /* the second PLL */
    RCC_CFGR = RCC_CFGR_SW_PLL1;
    return chip_wait(&RCC_CFGR, RCC_CFGR_SWS, RCC_CFGR_SWS_PLL1) && on_crystal;
}
