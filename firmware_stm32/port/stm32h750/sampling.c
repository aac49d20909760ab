/* TIM6 triggers a scan of ADC1, and DMA1's stream 0 carries the codes into a ring. */
#include "chip.h"

#define SAMPLE_32_5_CYCLES 4u /* with the conversion, 1.64 us a channel at 25 MHz */
#define TRIGGER_TIM6_TRGO 13u
#define TRIGGER_RISING_EDGE 1u
#define DMA_CIRCULAR 3u
#define DMA_VERY_HIGH_PRIORITY 3u
#define TRGO_ON_UPDATE 2u
#define REGULATOR_SETTLING_LOOPS 8000u /* over the 10 us that it needs, at a loop a cycle */

#define TIMER_PRESCALE (TIMER_HZ / PORT_RATE_HZ / 65536u + 1u)
#define TIMER_PERIOD ((TIMER_HZ / TIMER_PRESCALE + PORT_RATE_HZ / 2u) / PORT_RATE_HZ)

static const struct {
    uint8_t pin, channel;
} inputs[PORT_CHANNELS] = BOARD_ADC_INPUTS;
static uint32_t ring_codes;

static void settle(void) {
    for (volatile uint32_t loop = 0; loop < REGULATOR_SETTLING_LOOPS; loop++) {
    }
}

static bool calibrate_and_enable(void) {
    /* Revision V halves the ADC's clock by itself and has another BOOST field. Both end at 25 MHz. */
    bool revision_v = chip_is_revision_v();
    ADC12_COMMON_CCR = (revision_v ? 0u : 1u) << ADC_CCR_PRESC_Pos;
    uint32_t powered = ADC_CR_ADVREGEN | (revision_v ? ADC_CR_BOOST_1 : ADC_CR_BOOST_0);
    ADC1_CR = 0; /* out of deep power-down */
    ADC1_CR = powered;
    settle();
    /* Without the linearity calibration, codes are missing. */
    ADC1_CR = powered | ADC_CR_ADCALLIN;
    ADC1_CR = powered | ADC_CR_ADCALLIN | ADC_CR_ADCAL;
    if (!chip_wait(&ADC1_CR, ADC_CR_ADCAL, 0))
        return false;
    settle(); /* ADEN is ignored just after a calibration */
    ADC1_ISR = ADC_ISR_ADRDY;
    ADC1_CR |= ADC_CR_ADEN; /* keeps LINCALRDYW set: clearing those bits starts a read-out */
    return chip_wait(&ADC1_ISR, ADC_ISR_ADRDY, ADC_ISR_ADRDY);
}

static void choose_channels(void) {
    ADC1_SQR(0) = PORT_CHANNELS - 1u;
    for (uint32_t i = 0; i < PORT_CHANNELS; i++) {
        uint32_t channel = inputs[i].channel, rank = i + 1u;
        pin_configure(inputs[i].pin, PIN_ANALOG, PIN_NO_PULL, 0);
        ADC1_PCSEL |= BIT(channel);
        ADC1_SMPR(channel / 10u) |= SAMPLE_32_5_CYCLES << 3u * (channel % 10u);
        ADC1_SQR(rank / 5u) |= channel << 6u * (rank % 5u);
    }
    ADC1_CFGR = ADC_CFGR_JQDIS | TRIGGER_RISING_EDGE << ADC_CFGR_EXTEN_Pos |
                TRIGGER_TIM6_TRGO << ADC_CFGR_EXTSEL_Pos | DMA_CIRCULAR << ADC_CFGR_DMNGT_Pos;
}

static void start_dma(volatile uint16_t *ring) {
    DMAMUX1_Channel0_CCR = DMA_REQUEST_ADC1;
    DMA1_Stream0_PAR = (uint32_t)&ADC1_DR;
    DMA1_Stream0_M0AR = (uint32_t)ring;
    DMA1_Stream0_NDTR = ring_codes;
    DMA1_Stream0_CR = DMA_VERY_HIGH_PRIORITY << DMA_SxCR_PL_Pos | DMA_SxCR_MSIZE_0 | DMA_SxCR_PSIZE_0 |
                      DMA_SxCR_MINC | DMA_SxCR_CIRC;
    DMA1_Stream0_CR |= DMA_SxCR_EN;
}

bool port_start_sampling(volatile uint16_t *ring, uint32_t frames) {
    ring_codes = frames * PORT_CHANNELS;
    chip_enable_clock(&RCC_AHB1ENR, RCC_AHB1ENR_DMA1EN | RCC_AHB1ENR_ADC12EN);
    chip_enable_clock(&RCC_APB1LENR, RCC_APB1LENR_TIM6EN);
    TIM6_PSC = TIMER_PRESCALE - 1u;
    TIM6_ARR = TIMER_PERIOD - 1u;
    TIM6_EGR = TIM_EGR_UG; /* loads the prescaler, while the ADC is not yet listening */
    TIM6_CR2 = TRGO_ON_UPDATE << TIM_CR2_MMS_Pos;
    start_dma(ring);
    bool ready = calibrate_and_enable();
    if (ready) {
        choose_channels();
        ADC1_CR |= ADC_CR_ADSTART;
        TIM6_CR1 = TIM_CR1_CEN;
    }
    settle(); /* puts each tick just after a conversion, not just before */
    SysTick_LOAD = PORT_CPU_HZ / 1000u - 1u;
    SysTick_VAL = 0;
    SysTick_CTRL = SysTick_CTRL_CLKSOURCE | SysTick_CTRL_TICKINT | SysTick_CTRL_ENABLE;
    return ready;
}

uint32_t port_sampling_position(void) {
    return (ring_codes - DMA1_Stream0_NDTR) % ring_codes / PORT_CHANNELS;
}

bool port_sampling_lost(void) {
    const uint32_t both_halves = DMA_LISR_HTIF0 | DMA_LISR_TCIF0, errors = DMA_LISR_TEIF0 | DMA_LISR_DMEIF0;
    uint32_t flags = DMA1_LISR & (both_halves | errors);
    uint32_t overrun = ADC1_ISR & ADC_ISR_OVR;
    if (flags)
        DMA1_LIFCR = flags; /* same bit positions */
    if (overrun)
        ADC1_ISR = overrun; /* lets DMA requests resume */
    return overrun || (flags & errors) || (flags & both_halves) == both_halves;
}
